"""Sample, scan, merge: chunks, and the threads or the cluster that they run on."""
