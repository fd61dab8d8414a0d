// Package command understands the programs that are given as commands: how their text becomes a
// process, why one cannot start, and how records pass over their standard input and output.
package command

import (
	"errors"
	"regexp"
	"strings"
)

// A Command is parsed text.
type Command struct {
	// Words are those whose value is known without running anything. Unless NeedsShell, they are the
	// process's arguments.
	Words      []Word
	NeedsShell bool
	// Scripts are the files that the first programs interpret, as in `python3 map.py`, and AtHome are those
	// programs that begin with ~/. A script may begin so too.
	Scripts, AtHome []string

	text string
	// stages are the parts of pipelines that write to another.
	stages []span
	// substitutes says that there is a >(process).
	substitutes bool
}

// A Word is an argument without its quotes.
type Word struct {
	Text string
	// Program marks the name of a program that starts before anything could change PATH or directory.
	Program bool
	span
}

type span struct{ start, end int }

// Parse reads a shell command or, for Hadoop Streaming, words that no shell sees.
func Parse(text string, streaming bool) (*Command, error) {
	parse := parseShell
	if streaming {
		parse = parseStreaming
	}
	c, err := parse(text)
	if err == nil && !c.NeedsShell && len(c.Words) == 0 {
		err = errors.New("the command is empty")
	}
	if strings.Contains(text, "\x00") {
		err = errors.New("the command holds a NUL byte")
	}
	return c, err
}

// parseStreaming splits at spaces and at quotes, which end a word whether they open or close.
func parseStreaming(text string) (*Command, error) {
	c := &Command{text: text}
	for ends := ` "'`; text != ""; {
		end := strings.IndexAny(text, ends)
		if end < 0 {
			end, text = len(text), text+" "
		}
		if end > 0 {
			c.Words = append(c.Words, Word{Text: text[:end], Program: len(c.Words) == 0})
		}
		if len(ends) == 1 || text[end] == ' ' {
			ends = ` "'`
		} else {
			ends = text[end : end+1]
		}
		text = text[end+1:]
	}
	if len(c.Words) > 1 {
		c.addScript(c.Words[0].Text, c.Words[1].Text)
	}
	return c, nil
}

var interpreterName = regexp.MustCompile(`(^|/)((python|pypy|perl|ruby)[0-9.]*|Rscript|julia|bash|sh)$`)

func (c *Command) addScript(program, argument string) {
	if interpreterName.MatchString(program) && argument != "" && !strings.ContainsAny(argument[:1], "-+") {
		c.Scripts = append(c.Scripts, argument)
	}
}

// Args are the arguments of a command that needs no shell, each passed through replace.
func (c *Command) Args(replace func(Word) string) []string {
	args := make([]string, len(c.Words))
	for i, word := range c.Words {
		args[i] = replace(word)
	}
	return args
}
