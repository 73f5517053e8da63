command: [qwen]
install: run `npm install -g @qwen-code/qwen-code`
version: [--version]
instructions: QWEN.md
settings:
  file: .qwen/settings.json
  dropped: [modelProviders, auth, env]
launch:
  - arguments: [--yolo, -m, "{model}"]
    files:
      .qwen/settings.json:
        general: { enableAutoUpdate: false }
        privacy: { usageStatisticsEnabled: false }
  - when: [anthropic]
    arguments: [--auth-type, anthropic]
    env: { ANTHROPIC_BASE_URL: "{baseUrl}", ANTHROPIC_API_KEY: "{key}" }
  - when: [openai]
    arguments: [--auth-type, openai]
    env: { OPENAI_BASE_URL: "{baseUrl}", OPENAI_API_KEY: "{key}" }
  - when: [effort]
    files: { .qwen/settings.json: { model: { reasoningEffort: "{effort}" } } }
