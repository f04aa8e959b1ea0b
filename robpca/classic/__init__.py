"""The classic methods: principal component pursuit, nearest neighbours and simple detectors."""
