"""When a difference between two groups is worth telling. Loads no NumPy."""

# Fewer machines than this, paired or on either side, are too little data.
COMPARED_MACHINES = 3
# The share of a listing's findings that may be chance. It leaves a margin under one in twenty.
FALSE_DISCOVERIES = 0.04
# A smaller change is no one's concern, however certain thousands of machines make it.
LEAST_CHANGE = 0.02
