loads:
  - {domain: Sales, frequency: daily, time: "06:00"}
  - {domain: Logistics, frequency: daily, time: "06:00"}
  - {domain: Support, frequency: daily, time: "06:00"}
  - {domain: Finance, frequency: daily, time: "06:00"}
