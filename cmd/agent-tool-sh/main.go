// Command agent-tool-sh serves the shell tools.
package main

import (
	"agentd/lib/command"
	"agentd/lib/store"
	"agentd/lib/tool"
	"agentd/lib/tools/sh"
)

const examples = `  echo '{"tool":"bash","args":{"command":"ls"}}' | agent-tool-sh
  agent-tool-sh --describe | jq -r '.tools[].name'`

func main() {
	command.Main(command.Tool("sh", "run commands in a real terminal", examples, func(store.Dir) *tool.Group {
		sh.AdoptOrphans()
		return sh.New()
	}))
}
