command: [pi]
install: run `npm install -g @mariozechner/pi-coding-agent`
version: [--version]
limitsTools: true
settings:
  file: .pi/agent/settings.json
launch:
  - arguments: [-p, --offline, --no-session, --provider, loopgauge, --model, "{model}"]
    files:
      .pi/agent/models.json:
        providers:
          loopgauge:
            baseUrl: "{baseUrl}"
            apiKey: "{key}"
            api: anthropic-messages
            models: [{ id: "{model}", maxTokens: "{outputLimit}", contextWindow: "{contextWindow}" }]
  - when: [openai]
    files: { .pi/agent/models.json: { providers: { loopgauge: { api: openai-responses } } } }
  # Other servers seldom have more than Chat Completions.
  - when: [openai, custom]
    files: { .pi/agent/models.json: { providers: { loopgauge: { api: openai-completions } } } }
  # Its own levels lack some efforts, so one of them stands for the arm's.
  - when: [effort]
    arguments: [--thinking, high]
    files:
      .pi/agent/models.json:
        providers:
          loopgauge:
            models:
              - id: "{model}"
                maxTokens: "{outputLimit}"
                contextWindow: "{contextWindow}"
                reasoning: true
                thinkingLevelMap: { high: "{effort}" }
  - when: [tools]
    arguments: [--tools, "{tools}"]
