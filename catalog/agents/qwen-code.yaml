command: [qwen]
install: run `npm install -g @qwen-code/qwen-code`
version: [--version]
instructions: QWEN.md
settings:
  file: .qwen/settings.json
  dropped: [modelProviders, auth, env]
launch:
  - arguments: [--yolo, -m, "{model}"]
    env:
      # The system's settings beat a project's, which could lead past the meter.
      QWEN_CODE_SYSTEM_SETTINGS_PATH: "{home}/pinned.json"
      QWEN_SANDBOX: "false"
      QWEN_CODE_SUPPRESS_YOLO_WARNING: "1"
    files:
      .qwen/settings.json:
        general: { enableAutoUpdate: false }
        privacy: { usageStatisticsEnabled: false }
      pinned.json:
        modelProviders: { openai: [], anthropic: [] }
        # Each would pay for notes in a home that is thrown away.
        memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false, enableAutoSkill: false }
  - when: [anthropic]
    arguments: [--auth-type, anthropic]
    env: { ANTHROPIC_BASE_URL: "{baseUrl}", ANTHROPIC_API_KEY: "{key}" }
  - when: [openai]
    env: { OPENAI_BASE_URL: "{baseUrl}", OPENAI_API_KEY: "{key}" }
  # OpenAI takes tools with an effort only in the Responses format.
  - { when: [openai], unless: [custom], arguments: [--auth-type, openai-responses] }
  - { when: [openai, custom], arguments: [--auth-type, openai] }
  - when: [custom]
    files: { pinned.json: { model: { generationConfig: { contextWindowSize: "{contextWindow}" } } } }
  - when: [effort]
    files: { pinned.json: { model: { reasoningEffort: "{effort}" } } }
  - when: [openai, custom, effort]
    files: { pinned.json: { model: { generationConfig: { extra_body: { reasoning_effort: "{effort}" } } } } }
