package policy

import (
	"slices"
	"strings"
)

// The things that cannot be taken back.
const (
	deletes      = "deletes files"
	escalates    = "runs as another user"
	permissions  = "changes permissions or owners"
	touchesDisks = "works on disks"
	shutsDown    = "shuts the machine down"
	pushes       = "publishes to a remote"
	discards     = "discards work in git"
	installs     = "installs or removes packages"
	sendsMail    = "sends mail"
	removes      = "removes containers, volumes or cloud resources"
	governsAgent = "can change the agent's own settings or sessions"
)

// programs are hazardous whatever their arguments.
var programs = byName(map[string]string{
	deletes:      "rm rmdir unlink shred truncate srm wipe",
	escalates:    "sudo sudoedit su doas pkexec run0 runuser",
	permissions:  "chmod chown chgrp chattr setfacl",
	touchesDisks: "dd mkfs mke2fs mkswap fdisk sfdisk cfdisk gdisk sgdisk parted wipefs blkdiscard cryptsetup mount umount swapon swapoff lvremove vgremove pvremove mdadm diskutil zpool",
	shutsDown:    "shutdown reboot halt poweroff init telinit kexec",
	sendsMail:    "mail mailx s-nail sendmail mutt neomutt msmtp swaks",
	governsAgent: "agent-config agent-run agent-log agent-view agentd",
})

// subcommands maps "program subcommand" to its hazard.
var subcommands = func() map[string]string {
	table := map[string]string{}
	add := func(why, programs, verbs string) {
		for program := range strings.FieldsSeq(programs) {
			for verb := range strings.FieldsSeq(verbs) {
				table[program+" "+verb] = why
			}
		}
	}
	add(installs, "apt apt-get aptitude dnf yum microdnf zypper apk brew port snap flatpak pkg nix-env pip pipx gem conda mamba micromamba composer poetry cpanm",
		"install reinstall uninstall remove purge autoremove erase upgrade dist-upgrade full-upgrade add del in rm require create")
	add(installs, "npm pnpm yarn bun", "install i ci add uninstall remove rm un update up upgrade global")
	add(installs, "uv", "add remove sync")
	add(installs, "cargo bundle", "install uninstall add")
	add(installs, "go", "install get")
	add(pushes, "npm pnpm yarn cargo poetry uv", "publish unpublish")
	add(pushes, "git docker podman gem", "push")
	add(pushes, "twine", "upload")
	add(sendsMail, "git", "send-email")
	add(discards, "git", "filter-branch filter-repo prune")
	add(shutsDown, "systemctl loginctl", "poweroff reboot halt kexec suspend hibernate rescue emergency soft-reboot")
	add(removes, "docker podman", "rm rmi")
	add(removes, "kubectl", "delete")
	add(removes, "terraform tofu", "destroy apply")
	add(touchesDisks, "zfs", "destroy rollback")
	return table
}()

// valuedOptions come before a subcommand and take a value.
var valuedOptions = map[string]string{
	"git": "-C -c --git-dir --work-tree --namespace", "apt": "-o -c -t", "apt-get": "-o -c -t", "go": "-C",
	"npm": "--prefix -C -w --workspace --registry --loglevel --cache --userconfig", "pnpm": "-C --dir -F --filter", "yarn": "--cwd",
	"pip": "--python --proxy --cache-dir", "kubectl": "-n --namespace --context --kubeconfig",
	"docker": "-H --host -c --context", "systemctl": "-H -M", "uv": "--directory --project",
}

var hasSubcommands = func() map[string]bool {
	names := map[string]bool{"gh": true}
	for key := range subcommands {
		names[strings.Fields(key)[0]] = true
	}
	return names
}()

func byName(byHazard map[string]string) map[string]string {
	table := map[string]string{}
	for why, names := range byHazard {
		for name := range strings.FieldsSeq(names) {
			table[name] = why
		}
	}
	return table
}

// family drops a version or a file system from a name: pip3.12 is pip, and mkfs.ext4 is mkfs.
func family(name string) string {
	for _, prefix := range []string{"pip2", "pip3", "mkfs."} {
		if strings.HasPrefix(name, prefix) {
			return prefix[:len(prefix)-1]
		}
	}
	return name
}

func subcommand(name string, args []word) (verb word, rest []word) {
	if args = operands(args, valuedOptions[name]); len(args) > 0 && strings.HasPrefix(args[0].text, "+") {
		args = args[1:] // cargo +nightly
	}
	if len(args) == 0 {
		return word{}, nil
	}
	return args[0], args[1:]
}

// ruleOf names a command as a person would to allow it: "ls", "git status".
func ruleOf(name string, args []word) string {
	name = family(name)
	if verb, _ := subcommand(name, args); hasSubcommands[name] && verb.text != "" && verb.known() {
		return name + " " + verb.text
	}
	return name
}

// hazard returns why a command cannot be taken back, or "". Where only some uses of a command are
// hazards, the rule names the use, so that allowing a harmless one does not allow these.
func (r *review) hazard(name string, args []word) (why, rule string) {
	name = family(name)
	if why := programs[name]; why == governsAgent || strings.HasPrefix(name, "agent-tool-") {
		return governsAgent, ""
	} else if why != "" {
		return why, name
	}
	if !hasSubcommands[name] {
		return optionHazard(name, args)
	}
	verb, rest := subcommand(name, args)
	rule = name + " " + verb.text
	next, _ := subcommand("", rest)
	switch {
	case !verb.known():
		return unreadable, ""
	case rule == "git push" && (hasOption(rest, "fd", "--force", "--force-with-lease", "--delete", "--mirror", "--prune") ||
		slices.ContainsFunc(rest, func(arg word) bool { return strings.IndexAny(arg.text, "+:") == 0 })):
		return pushes, "git push --force"
	case subcommands[rule] != "":
		return subcommands[rule], rule
	case name == "git":
		r.noteGitFolders(args[:len(args)-len(rest)])
		if verb.text == "submodule" && next.text == "foreach" {
			_, script := subcommand("", rest)
			r.text(operands(script, ""))
		}
		if use := r.gitDiscard(verb.text, rest); use != "" {
			return discards, rule + " " + use
		}
	case (verb.text == "run" || verb.text == "exec") && slices.Contains([]string{"uv", "poetry", "conda", "mamba", "micromamba", "bundle", "pipx"}, name):
		if command := operands(rest, "-n -p --name --prefix --with --python"); len(command) > 0 {
			r.run(command, nil)
		}
	case verb.text == "compose" && hasOption(rest, "v", "--volumes") && slices.ContainsFunc(rest, func(arg word) bool { return arg.text == "down" }):
		return removes, rule + " down --volumes"
	case name == "yarn" && len(args) == 0:
		return installs, "yarn install"
	case name == "uv" && (verb.text == "pip" || verb.text == "tool") && slices.Contains([]string{"install", "uninstall", "sync"}, next.text):
		return installs, rule + " " + next.text
	case (name == "docker" || name == "podman" || name == "gh") && slices.Contains([]string{"rm", "prune", "delete"}, next.text):
		return removes, rule + " " + next.text
	}
	return optionHazard(name, args)
}

func optionHazard(name string, args []word) (why, rule string) {
	switch {
	case name == "find" && hasOption(args, "", "-delete"):
		return deletes, "find -delete"
	case name == "rsync" && slices.ContainsFunc(args, func(arg word) bool {
		return strings.HasPrefix(arg.text, "--del") || arg.text == "--remove-source-files"
	}):
		return deletes, "rsync --delete"
	case name == "crontab" && hasOption(args, "r"):
		return deletes, "crontab -r"
	case name == "dpkg" && hasOption(args, "irP", "--install", "--remove", "--purge"),
		name == "rpm" && !hasOption(args, "q", "--query") && hasOption(args, "iUe", "--install", "--upgrade", "--erase"),
		name == "nix-env" && hasOption(args, "ie", "--install", "--uninstall"),
		(name == "pacman" || name == "yay") && hasOption(args, "SRU", "--sync", "--remove", "--upgrade"):
		return installs, name + " --install"
	case (name == "tee" || name == "cp") && slices.ContainsFunc(args, func(arg word) bool { return diskDevice.MatchString(arg.text) }):
		return touchesDisks, ""
	}
	return "", ""
}
