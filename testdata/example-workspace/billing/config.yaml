currency: EUR
retries: 3
invoice:
  due_days: 14
  reminder_days: [7, 21]
