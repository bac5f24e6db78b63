// Command agent-tool-web serves the tools that read and search the web.
package main

import (
	"agentd/lib/command"
	"agentd/lib/tools/web"
)

const examples = `  echo '{"tool":"web_fetch","args":{"url":"https://example.com"}}' | agent-tool-web | jq -r .text
  echo '{"tool":"web_search","args":{"query":"mdoc manual"}}' | agent-tool-web | jq .data.results`

func main() {
	command.Main(command.Tool("web", "read and search the web", examples, web.New))
}
