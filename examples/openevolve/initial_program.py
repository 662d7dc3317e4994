# EVOLVE-BLOCK-START
def sine(x):
    """Approximate sin(x) from 0 to 1.5, with arithmetic alone."""
    return x


# EVOLVE-BLOCK-END
