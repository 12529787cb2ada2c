# rota apply examples/team.yaml
teams:
  - id: support
    name: Support
    leaderAgentId: grace

agents:
  - id: ada
    name: Ada
    teamId: support
    delivery: pull
  - id: grace
    name: Grace
    teamId: support

routines:
  - key: standup
    label: Standup
    target: team
    teamId: support
    cronSpec: "0 9 * * MON-FRI"
    timeZone: Europe/Berlin
    taskTemplate:
      description: Say what the team finished yesterday.

  - key: triage
    label: Triage new tickets
    agentId: ada
    cronSpec: "*/30 8-18 * * MON-FRI"
    timeZone: Europe/Berlin
    taskTemplate:
      description: |
        Label each new ticket.
        Draft a reply to the urgent ones.
      queue: billing
    policy:
      maxAttempts: 3
      dailyBudgetCents: 500

  - key: invoices
    label: Check the month's invoices
    agentId: grace
    cronSpec: "0 10 LW * *"
