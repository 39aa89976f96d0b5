"""Any learner under a distribution other than the normal."""
