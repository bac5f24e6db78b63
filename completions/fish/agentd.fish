# Made by agentd --completion fish.
complete -c agentd -l env-file -r -d 'also read settings and keys from FILE'
complete -c agentd -l state -r -d 'keep everything in DIR (default: ~/.local/state/agent)'
complete -c agentd -l completion -x -a 'bash zsh fish' -d 'print the completion script for SHELL: bash, zsh or fish'
complete -c agentd -l help -s h -d 'show help'
complete -c agentd -l version -d 'print the version'
