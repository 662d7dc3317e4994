from summary import mean, median, spread


def test_mean():
    assert mean([1, 2, 6]) == 3


def test_spread():
    assert spread([4, 1, 9]) == 8


def test_median_of_three():
    assert median([1, 5, 9]) == 5


def test_median_of_unsorted_numbers():
    assert median([9, 1, 5]) == 5


def test_median_of_an_even_count():
    assert median([1, 3, 5, 11]) == 4
