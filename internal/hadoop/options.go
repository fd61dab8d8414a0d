// Package hadoop lets scripts that were written for Hadoop run unchanged: it translates a Streaming command
// line into a job, maps Hadoop's paths to local ones, and logs as Hadoop's client does.
package hadoop

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// arity is how many words follow an option.
type arity uint8

const (
	none    arity = iota
	single        // one; if the option is repeated, the first counts
	each          // one for each time that the option is given
	several       // all up to the next option
)

var (
	genericOptions = map[string]arity{
		"D": each, "conf": each, "fs": single, "files": each, "archives": each, "libjars": each, "tokenCacheFile": single,
	}
	streamingOptions = map[string]arity{
		"input": several, "output": single, "mapper": single, "combiner": single, "reducer": single, "numReduceTasks": single,
		"file": several, "cacheFile": several, "cacheArchive": several, "cmdenv": each, "jobconf": each,
		"inputformat": single, "outputformat": single, "partitioner": single, "inputreader": single, "io": single,
		"mapdebug": single, "reducedebug": single, "dfs": single, "additionalconfspec": single,
		"lazyOutput": none, "background": none, "verbose": none, "debug": none, "help": none, "info": none,
	}
)

// Options are the values of a command line's options, by name without the dash.
type Options map[string][]string

// Has says whether an option was given.
func (o Options) Has(name string) bool { return len(o[name]) > 0 }

func (o Options) first(name string) string {
	if !o.Has(name) {
		return ""
	}
	return o[name][0]
}

// ParseGeneric takes the generic options that lead a command line, and returns the rest.
func ParseGeneric(args []string) (Options, []string, error) {
	o := Options{}
	for len(args) > 0 {
		args = detachProperty(args)
		name := optionName(args[0])
		if _, known := genericOptions[name]; !known {
			break
		}
		if len(args) < 2 {
			return nil, nil, fmt.Errorf("%s needs a value", args[0])
		}
		o[name], args = append(o[name], args[1]), args[2:]
	}
	return o, args, nil
}

// ParseStreaming reads generic and Streaming options in any order. Those that Hadoop lacks are set in own.
func ParseStreaming(args []string, own *pflag.FlagSet) (Options, error) {
	o := Options{}
	for len(args) > 0 {
		generic, rest, err := ParseGeneric(args)
		for name, values := range generic {
			o[name] = append(o[name], values...)
		}
		if err == nil && len(rest) > 0 {
			rest, err = o.take(rest, own)
		}
		if args = rest; err != nil {
			return nil, err
		}
	}
	return o, nil
}

// take reads the option that args begin with.
func (o Options) take(args []string, own *pflag.FlagSet) (rest []string, err error) {
	name, rest := optionName(args[0]), args[1:]
	kind, known := streamingOptions[name]
	if !known {
		return takeOwnFlag(args, own)
	}
	count := 1
	switch kind {
	case none:
		o[name] = append(o[name], "")
		return rest, nil
	case several:
		if count = slices.IndexFunc(rest, func(word string) bool { return optionName(word) != "" }); count < 0 {
			count = len(rest)
		}
	}
	if len(rest) == 0 || count == 0 || isOption(rest[0]) {
		return nil, fmt.Errorf("%s needs a value; is a shell variable unset?", args[0])
	}
	o[name] = append(o[name], rest[:count]...)
	return rest[count:], nil
}

// takeOwnFlag sets the flag of hrun's that args begin with, and returns the rest.
func takeOwnFlag(args []string, own *pflag.FlagSet) (rest []string, err error) {
	name, value, joined := strings.Cut(optionName(args[0]), "=")
	if name == "" {
		return nil, fmt.Errorf("%q belongs to no option; put a command that has arguments in quotes", args[0])
	}
	flag := own.Lookup(name)
	if name == "jt" {
		flag = own.Lookup("jobtracker")
	} else if len(name) == 1 {
		flag = own.ShorthandLookup(name)
	}
	switch rest = args[1:]; {
	case flag == nil:
		return nil, fmt.Errorf("there is no option %s; see `hrun hadoop --help`", args[0])
	case joined:
	case flag.NoOptDefVal != "":
		value = flag.NoOptDefVal
	case len(rest) == 0:
		return nil, fmt.Errorf("%s needs a value", args[0])
	default:
		value, rest = rest[0], rest[1:]
	}
	return rest, own.Set(flag.Name, value)
}

// optionName is empty for a word that is no option. Hadoop takes one dash or two.
func optionName(word string) string {
	if name, ok := strings.CutPrefix(word, "-"); ok {
		return strings.TrimPrefix(name, "-")
	}
	return ""
}

func isOption(word string) bool {
	_, generic := genericOptions[optionName(word)]
	_, streaming := streamingOptions[optionName(word)]
	return generic || streaming
}

// detachProperty makes two words of a leading -Dname=value.
func detachProperty(args []string) []string {
	if property, ok := strings.CutPrefix(args[0], "-D"); ok && property != "" {
		return slices.Concat([]string{"-D", property}, args[1:])
	}
	return args
}
