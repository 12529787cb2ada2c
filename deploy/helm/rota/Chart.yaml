apiVersion: v2
name: rota
description: The scheduler, planner and inbox for teams of people and AI agents
type: application
version: 0.1.0
appVersion: 0.1.0
