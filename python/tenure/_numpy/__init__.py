"""NumPy's functions on tensors: what tenure.numpy and NumPy's own dispatch to tensors are made of.

A call first goes to its native form (natives.py), which is a function of Tenure's table or a thin adapter around one.
A TypeError means that this lacks the case. The call is then tried with NumPy's keywords resolved (dispatch.py), and at
last run by NumPy on the host (fallback.py). Nothing here is imported before NumPy is.
"""
