scheduler:
  timezone: timezone(required=False)
  holidays: list(day(), required=False)
  retry_policy: include('retry_policy', required=False)
  loads: list(include('scheduled_load'), required=False)

retry_policy:
  max_attempts: count(least=1, required=False)
  backoff: duration(required=False)
  max_backoff: duration(required=False)

scheduled_load:
  domain: text()
  source: text(required=False)
  country: text(required=False)
  frequency: choice('daily', 'weekly', 'intraday', 'monthly', 'cron')
  time: time_of_day(required=False)
  days: list(choice('mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'), required=False)
  every: duration(required=False)
  window: include('window', required=False)
  business_day: day_number(required=False)
  day_of_month: day_number(required=False)
  cron: text(required=False)
  enabled: flag(required=False)
  disable_reason: text(required=False)

window:
  start: time_of_day()
  end: time_of_day()
