package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"agentd/lib/config"
)

// switchFlag returns the flag for a setting that is on or off. Alone it means on, and --NAME=off works too.
func switchFlag(setting config.Setting, usage string) cli.Flag {
	return valueless{&cli.GenericFlag{Name: setting.Key, Usage: usage, Value: new(onOff)}}
}

type valueless struct{ *cli.GenericFlag }

func (valueless) TakesValue() bool { return false }

func (f valueless) String() string { return cli.FlagStringer(f) }

type onOff string

func (*onOff) IsBoolFlag() bool { return true }

func (o *onOff) String() string { return string(*o) }

func (o *onOff) Set(value string) error {
	*o = onOff(cmp.Or(map[string]string{"true": "on", "false": "off"}[value], value))
	return nil
}
