# What `grifo tick` loads, and when.
loads:
  - {domain: Sales, frequency: daily, time: "06:00"}
