package command

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// shellOnly are the commands of bash that are not programs as well, or not quite the same ones.
var shellOnly = strings.Fields(`. : [ alias bg bind break builtin caller cd command compgen complete continue dirs disown
	echo enable eval exec exit fc fg getopts hash help history jobs kill logout mapfile popd printf pushd pwd read readarray
	return set shift shopt source suspend times trap type ulimit umask unalias unset wait`)

func parseShell(text string) (*Command, error) {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(masked(text)), "")
	if err != nil {
		return nil, fmt.Errorf("the shell cannot read it: %w", err)
	}
	c := &Command{text: text}
	if len(file.Stmts) == 0 {
		return c, nil
	}
	programs := firstPrograms(file.Stmts[0])
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			for _, word := range node.Args {
				c.addWord(word, slices.Contains(programs, word))
			}
			if len(node.Args) > 0 && slices.Contains(programs, node.Args[0]) {
				c.addFiles(node.Args)
			}
		case *syntax.Redirect:
			if node.Op == syntax.RdrIn {
				c.addWord(node.Word, false)
			}
		case *syntax.BinaryCmd:
			if isPipe(node) {
				c.stages = append(c.stages, span{stageStart(node.X), int(node.OpPos.Offset())})
			}
		case *syntax.ProcSubst:
			c.substitutes = c.substitutes || node.Op == syntax.CmdOut
		case *syntax.CmdSubst:
			// Text in backquotes has another level of escapes, so it is not edited.
			return !node.Backquotes
		}
		return true
	})
	first := file.Stmts[0]
	call, isCall := first.Cmd.(*syntax.CallExpr)
	c.NeedsShell = !isCall || len(file.Stmts) > 1 || first.Negated || first.Background || len(first.Redirs) > 0 ||
		len(c.Words) == 0 || !c.Words[0].Program || slices.ContainsFunc(call.Args, c.needsExpansion)
	return c, nil
}

// masked replaces each byte that is not UTF-8, which the parser refuses and a shell does not.
func masked(text string) string {
	var valid strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			valid.WriteByte('?')
		} else {
			valid.WriteString(text[:size])
		}
		text = text[size:]
	}
	return valid.String()
}

// addFiles notes the files that a call needs, apart from its literal program.
func (c *Command) addFiles(call []*syntax.Word) {
	path := func(word *syntax.Word) string {
		if rest, ok := strings.CutPrefix(word.Lit(), "~/"); ok && !strings.ContainsAny(rest, unquotedSpecial) {
			return word.Lit()
		} else if text, ok := c.literal(word); ok && !strings.HasPrefix(text, "~") {
			return text
		}
		return ""
	}
	if program := path(call[0]); strings.HasPrefix(program, "~/") {
		c.AtHome = append(c.AtHome, program)
	}
	if len(call) > 1 {
		c.addScript(path(call[0]), path(call[1]))
	}
}

func isPipe(node *syntax.BinaryCmd) bool { return node.Op == syntax.Pipe || node.Op == syntax.PipeAll }

// stageStart is where the last stage of a pipeline begins, after any "!".
func stageStart(stage *syntax.Stmt) int {
	if pipeline, ok := stage.Cmd.(*syntax.BinaryCmd); ok && isPipe(pipeline) {
		return stageStart(pipeline.Y)
	}
	var starts []uint
	if stage.Cmd != nil {
		starts = append(starts, stage.Cmd.Pos().Offset())
	}
	for _, redirect := range stage.Redirs {
		starts = append(starts, redirect.Pos().Offset())
	}
	return int(slices.Min(starts))
}

// firstPrograms are the first words of the pipeline that a statement begins with, if its failure matters.
func firstPrograms(statement *syntax.Stmt) []*syntax.Word {
	switch node := statement.Cmd.(type) {
	case *syntax.CallExpr:
		if len(node.Assigns) == 0 {
			return node.Args[:1]
		}
	case *syntax.BinaryCmd:
		if isPipe(node) {
			return slices.Concat(firstPrograms(node.X), firstPrograms(node.Y))
		}
		if node.Op == syntax.AndStmt {
			return firstPrograms(node.X)
		}
	}
	return nil
}

func (c *Command) addWord(word *syntax.Word, first bool) {
	if text, ok := c.literal(word); ok {
		where := span{int(word.Pos().Offset()), int(word.End().Offset())}
		c.Words = append(c.Words, Word{text, first && !slices.Contains(shellOnly, text), where})
	}
}

func (c *Command) needsExpansion(word *syntax.Word) bool {
	_, ok := c.literal(word)
	return !ok
}

const unquotedSpecial = `\*?[{~`

// literal is the value of a word that the shell would only take the quotes off.
func (c *Command) literal(word *syntax.Word) (string, bool) {
	var text strings.Builder
	var add func(parts []syntax.WordPart, special string) bool
	add = func(parts []syntax.WordPart, special string) bool {
		return !slices.ContainsFunc(parts, func(part syntax.WordPart) bool {
			switch part := part.(type) {
			case *syntax.Lit:
				text.WriteString(part.Value)
				return strings.ContainsAny(part.Value, special)
			case *syntax.SglQuoted:
				text.WriteString(part.Value)
				return part.Dollar
			case *syntax.DblQuoted:
				return part.Dollar || !add(part.Parts, `\`)
			}
			return true
		})
	}
	ok := add(word.Parts, unquotedSpecial) && utf8.ValidString(c.text[word.Pos().Offset():word.End().Offset()])
	return text.String(), ok
}

// Script is the command for any shell, with its words passed through replace.
func (c *Command) Script(replace func(Word) string) string { return c.edited(c.replacements(replace)) }

// BashScript is Script for bash -o pipefail. A stage that is ended by SIGPIPE counts as a success,
// each on its own, since a pipeline's status would show only the last failure.
func (c *Command) BashScript(replace func(Word) string) string {
	edits := c.replacements(replace)
	for _, stage := range c.stages {
		edits = append(edits, edit{span{stage.start, stage.start}, "{ hrun_stage; "}, edit{span{stage.end, stage.end}, "; } "})
	}
	script := c.edited(edits)
	if c.substitutes {
		// Bash does not wait for a >(process), but cat does, as they all inherit a way to it.
		script = "{ " + script + "\n} 19>&1 | cat"
	}
	if len(c.stages) > 0 {
		// Traps also see a stage end under set -e, or in one of the shell's own commands, such as echo.
		script = "hrun_stage() { trap 'exit 0' PIPE; trap 'exit $(($? == 141 ? 0 : $?))' EXIT; }; " + script
	}
	return script
}

type edit struct {
	span
	text string
}

func (c *Command) replacements(replace func(Word) string) (edits []edit) {
	for _, word := range c.Words {
		if text := replace(word); text != word.Text {
			edits = append(edits, edit{word.span, "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"})
		}
	}
	return edits
}

func (c *Command) edited(edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var script strings.Builder
	copied := 0
	for _, e := range edits {
		script.WriteString(c.text[copied:e.start])
		script.WriteString(e.text)
		copied = e.end
	}
	return script.String() + c.text[copied:]
}
