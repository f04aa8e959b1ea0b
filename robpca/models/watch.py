from robpca.models.baseline import Baseline as Watch
from robpca.models.baseline import t2_and_q

__all__ = ["Watch", "t2_and_q"]
