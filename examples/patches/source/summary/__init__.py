"""Summaries of a list of numbers."""


def mean(numbers):
    return sum(numbers) / len(numbers)


def median(numbers):
    middle = len(numbers) // 2
    return numbers[middle]


def spread(numbers):
    return max(numbers) - min(numbers)
