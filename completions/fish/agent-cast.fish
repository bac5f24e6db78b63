# Made by agent-cast --completion fish.
complete -c agent-cast -l format -x -a 'v2 v3' -d 'write asciicast VERSION: v2 or v3'
complete -c agent-cast -l max-idle -r -d 'ask players to shorten pauses to TIME; 0 keeps them'
complete -c agent-cast -l state -r -d 'keep everything in DIR (default: ~/.local/state/agent)'
complete -c agent-cast -l completion -x -a 'bash zsh fish' -d 'print the completion script for SHELL: bash, zsh or fish'
complete -c agent-cast -l help -s h -d 'show help'
complete -c agent-cast -l version -d 'print the version'
complete -c agent-cast -a 'last (agent-log ls 2>/dev/null | cut -d'\'' '\'' -f1)'
