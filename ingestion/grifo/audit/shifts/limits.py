"""Every threshold of the comparison with history. benchmarks/detection measures a change to one, with `--set`."""

from typing import NamedTuple


class Sensitivity(NamedTuple):
    """How many standard deviations a change must pass, and a factor on each least change below."""

    deviations: float
    effect: float


SENSITIVITIES = {"low": Sensitivity(5.5, 1.5), "normal": Sensitivity(4.0, 1.0), "high": Sensitivity(3.0, 0.6)}

# Levels

# What seasons and weather do is only noted, and so is a change of size or of volume by less than these factors.
NOTED_CHECKS = ("range", "spread", "variety", "category_mix", "new_categories")
LARGE_FACTOR = 2
LARGE_VOLUME_FACTOR = 1.5
# Nothing is unmistakable in fewer rows.
MIN_ROWS_TO_HOLD = 5

# Segments

LEAST_SEGMENT_FACTOR = 3
# Segments only speak when they move far, so each starts from this part of the deviations.
SEGMENT_DEVIATIONS_PART = 0.6

# History, in batches

# Five weeks of daily batches always include the previous month's end.
HISTORY_LENGTH = 35
MIN_BATCHES = 3
RECENT_BATCHES = 7
# A change is accepted once it has been published this many times in a row.
REPEATS_TO_ACCEPT = 3
# For this long after a change was accepted, the old level is normal too.
SETTLING_BATCHES = 7

# Forecasts

# The drift and weekday models are used once they have been tried on this many batches.
MIN_TESTED_FORECASTS = 4
# A weekday's level is the median of its last few batches.
SAME_WEEKDAYS = 4
# The range reaches this many times as far as the largest past error on that side.
PRECEDENT_ROOM = 1.2
# One error that is this many times the next largest, and the range without it, is ignored.
OUTLIER_FACTOR = 3
# A measure within this part of the least change from its last ordinary value, or from every past value, needs no
# forecast, which saves most of the time.
UNCHANGED_PART = 0.6
# Measures that follow the season or the weather stray further than a normal distribution does.
HEAVY_TAIL_ROOM = 1.7
# A false alarm makes at most this factor normal.
MOST_LEARNED_FACTOR = 10
# The range reaches this many times as far as a false alarm did.
FALSE_ALARM_ROOM = 1.25

# The calendar

# The first and last days of a month, and of its business days, that can have a level of their own.
MONTH_TURN_DAYS = 3
# Such a day is compared with this many ordinary days around it.
NEIGHBOUR_DAYS = 3
# The least change is this many times larger on a weekday with no history, such as a feed's first Saturday.
UNSEEN_WEEKDAY_ROOM = 3
# Ranges are this many times wider on a holiday.
HOLIDAY_ROOM = 2

# Volume

LEAST_VOLUME_FACTOR = 1.35
# Below about this many rows chance moves the volume most, and above it the business does.
CHANCE_ROWS = 30
# A change of volume must pass this part of the deviations of a count that moves by chance alone.
VOLUME_CHANCE_PART = 0.25
# A batch has one volume and dozens of other measures, so this one can afford fewer deviations.
VOLUME_DEVIATIONS_PART = 0.7
# However widely the volume swings, a batch is reported when each recent one had this many times its rows.
FEWEST_ROWS_FACTOR = 2.5
# That does not apply to a feed that has had smaller batches than this.
MIN_ROWS_BEFORE_NEW_LOW = 12
# Ids have gaps when they fill less than one share of their span, and each recent batch's filled the other.
SKIPPED_IDS_SHARE = 0.7
UNBROKEN_IDS_SHARE = 0.85
# Rows are repeated when the share of values that occur once is this many times below that of the last few batches.
REPEATED_ROWS_FACTOR = 6
# That many such values must be usual, unless none is left.
MIN_LONE_VALUES = 20
# Rows are not repeated if a column still has this many, and half of its share of them.
MIN_LONE_VALUES_KEPT = 3

# Shares of rows

# Keeps a share away from 0 and 1, where its log-odds would jump with a single row.
SHARE_MARGIN = 0.02
# For padding, spelling, and nulls in a column that had none.
LEAST_FLAW_SHARE = 0.025
# For case, leading zeros, nulls that are gone, and text among numbers or dates.
LEAST_SHARE = 0.04
LEAST_SHARE_OF_USUAL_NULLS = 0.07
# The test against chance takes this part of the deviations for padding, case, and nulls in a column that had none.
FLAW_DEVIATIONS_PART = 0.6
# Free text has a stray value in another case now and then, so fewer than this many get the full test.
MIN_VALUES_IN_OTHER_CASE = 2
LEAST_SHARE_IN_FREE_TEXT = 0.3
LEAST_DECIMAL_COMMA_SHARE = 0.3
# A smaller share of numbers with leading zeros counts as none.
NO_LEADING_ZEROS = 0.001
# A format that fewer of a batch's dates have is a stray value.
MIN_FORMAT_SHARE = 0.03
# Known categories, such as USA, account for a change of case or padding when they make up this part of it.
MIX_EXPLAINS_PART = 0.6
# A broken rule accounts for a column's change when this share of rows more than usual break it.
RULE_EXPLAINS_SHARE = 0.02

# Text and categories

# Text is categories when values with this many rows each make up this share of a batch.
MIN_CATEGORY_ROWS = 3
MIN_CATEGORY_SHARE = 0.05
# Or when two batches in a row have this share of their values in common, as with one row for each shop.
MIN_RECURRING_SHARE = 0.5
# Numbers are categories, such as codes and ratings, when the whole history has at most this many.
MOST_NUMBER_CODES = 12
LEAST_MIX_SHARE = 0.2
# Values that are new in more rows than this as a rule are ids, not categories.
MOST_USUAL_NEW_SHARE = 0.5
LEAST_NEW_SHARE = 0.04
# Where categories come and go, a relabelling must take this many times the most rows that ever left.
TURNOVER_ROOM = 2
# This share of the rows is enough, whatever the turnover.
SURE_RELABELLED_SHARE = 0.5
# A category is gone when it has less than this part of its lowest recent share.
GONE_PART = 0.2
# Counts of distinct values differ by chance by this many times their square root.
VARIETY_CHANCE = 2
# With fewer distinct values, two columns can have the same profile by chance.
MIN_DISTINCT_IN_COPY = 5
# Two columns clearly differed when less than this part of their common values was shared.
COPY_SHARED_PART = 0.7

# Numbers

# For length, variety and a record share too.
LEAST_FACTOR = 1.5
# A smaller number of values that are not zero can show a change of unit, but no other change of size.
MIN_NUMBERS = 10
# A change of unit is at least this large, and leaves the spread of the logarithms within a factor and a margin.
UNIT_FACTOR = 6.0
UNIT_SPREAD_FACTOR = 1.5
UNIT_SPREAD_MARGIN = 0.01
# How far a factor's decimal logarithm may be from a whole number for each power of ten.
POWER_OF_TEN_MARGIN = 0.15
# After this many of its usual intervals with no batch, a feed may really have grown or shrunk tenfold.
LONG_GAP = 20
# A counter's median passes the previous batch's upper quartile in this share of batches.
COUNTER_RISES = 0.65
# Days, hours, weeks and months count up to at most this, and then start again.
LONGEST_CYCLE = 366
# For negatives, zeros, fractions, and the numbers that are cut from a range.
LEAST_NUMBER_SHARE = 0.25
# With fewer numbers, a quarter of the usual range can be missing by chance.
MIN_NUMBERS_IN_RANGE = 20
# A cut must also take this many times the most that an earlier batch lost.
CUT_ROOM = 3
LEAST_SPREAD_FACTOR = 2.4

# Confidence

# With this many batches of history, a finding's confidence is halved.
HALF_CONFIDENCE_BATCHES = 2
