// Command agent-tool-fs serves the file tools.
package main

import (
	"agentd/lib/command"
	"agentd/lib/tools/fs"
)

const examples = `  echo '{"tool":"read_file","args":{"path":"README.md","limit":5}}' | agent-tool-fs
  echo '{"tool":"patch_file","args":{"path":"a.txt","old":"x=1","new":"x=2"}}' | agent-tool-fs`

func main() {
	command.Main(command.Tool("fs", "read, search and change files", examples, fs.New))
}
