"""Words from which the property tests and the fuzzer build commands."""

_WORDS = """
4 0 8 10 12 15 30 99999 1.5 1/2 3/4 24/7 ½ a an one two twenty thirty fifty-five second first twenty-seventh oh
gpus x gups 6h 1.5d 9999w 99999w 1h30 1-12:00:00 12:00:00 hours minutes days week fortnights hourz half quarter
at after until to - in for by on from between and before due through of the this next coming another + more
now later hence time ago few couple or asap today tonight tomorrow tomorow day fri mon sun jan feb march nov 31 14 29th
9am 2am 11pm 1:30 2:30 12:30 23:59 11.00 15.01 pm o'clock past midnight noon morning afternoon evening night
utc utc+14 utc-99 utc-6 cet cst ist et aoe Europe/Oslo us/x z +01:00 olvi-1 olvi-2 olvi-3 olvi R1 #2
2027-01-15 2027-03-14 2027-11-07 2027-01-15T09:00 2999-12-31 9999-12-31 0000-00-00 29/03 1/2/27 " "ICML" ' , . ~ @ ( İ ٣
"""
WORDS = _WORDS.split()
