"""Job files: several steps on several graphs, run or submitted as one."""
