# Any program. agent.command names it.
launch:
  - env: { LOOPGAUGE_MODEL: "{model}", LOOPGAUGE_EFFORT: "{effort}" }
  - when: [tools]
    env: { LOOPGAUGE_TOOLS: "{tools}" }
  - when: [anthropic]
    env: { ANTHROPIC_BASE_URL: "{baseUrl}", ANTHROPIC_API_KEY: "{key}" }
  - when: [openai]
    env: { OPENAI_BASE_URL: "{baseUrl}", OPENAI_API_KEY: "{key}" }
