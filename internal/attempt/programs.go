package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/builtin"
	"github.com/hrun/hrun/internal/command"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/order"
	"github.com/hrun/hrun/internal/perljob"
	"github.com/hrun/hrun/internal/program"
	"github.com/hrun/hrun/internal/record"
)

// A stage is a program that is ready to run over records of the given classes.
type stage func(ctx context.Context, in record.Reader, classes command.Classes, out record.Writer) error

// A casting is a program in its role.
type casting struct {
	job.Program
	role program.Role
}

func castings(spec *job.Spec) []casting {
	var all []casting
	for _, mapper := range spec.Mappers {
		all = append(all, casting{mapper, program.Mapper})
	}
	return append(all, casting{spec.Combiner, program.Combiner}, casting{spec.Reducer, program.Reducer})
}

// title names the program in a message of one line.
func (c casting) title() string {
	const longest = 100
	text := []rune(strings.Join(strings.Fields(c.Text), " "))
	if len(text) > longest {
		text = append(text[:longest], []rune("...")...)
	}
	return strings.TrimSpace("the " + string(c.role) + " " + string(text))
}

// prepare returns a stage whose failure fails the attempt at once.
func (a *attempt) prepare(c casting, order *order.Order) (stage, error) {
	run, err := task{a, c.role, order}.stage(c)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.title(), err)
	}
	return func(ctx context.Context, in record.Reader, classes command.Classes, out record.Writer) error {
		err := a.guard(func() error { return run(ctx, in, classes, out) })
		if _, known := errors.AsType[*job.Failure](err); err != nil && !known && c.Kind == job.Builtin {
			err = fmt.Errorf("%s failed: %w", c.title(), err)
		}
		return a.fail(err)
	}, nil
}

func (t task) stage(c casting) (stage, error) {
	var run program.Func
	switch c.Kind {
	case job.Command:
		return t.commandStage(c)
	case job.Builtin:
		found, err := builtin.Lookup(t.Spec(), c.role, c.Text)
		if err != nil {
			return nil, err
		}
		if !found.Identity {
			run = found.Run
		}
	case job.Perl:
		run = perljob.Program(t.shippedCopy(c.Text))
	case job.Go:
		run = t.native.program(c.role)
	case job.Absent:
		if t.Spec().Streaming && c.role == program.Mapper {
			return t.stage(casting{job.Program{Kind: job.Builtin, Text: builtin.HadoopIdentity}, c.role})
		}
	}
	if run != nil {
		return func(ctx context.Context, in record.Reader, _ command.Classes, out record.Writer) error {
			return run(ctx, t, in, out)
		}, nil
	}
	protocol, err := command.NewProtocol(t.Spec(), c.role)
	return func(_ context.Context, in record.Reader, _ command.Classes, out record.Writer) error {
		return protocol.Cut(in, out)
	}, err
}

func (t task) commandStage(c casting) (stage, error) {
	parsed, err := command.Parse(c.Text, t.Spec().Streaming)
	if err != nil {
		return nil, err
	}
	protocol, err := command.NewProtocol(t.Spec(), c.role)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, in record.Reader, classes command.Classes, out record.Writer) error {
		w, err := t.workspace()
		if err != nil {
			return err
		}
		l := t.commandLaunch(parsed, t.site(w))
		l.title, l.anyStatus = c.title(), !t.settings.exitFails
		l.Feed = func(stdin io.Writer) error { return protocol.Feed(stdin, in, classes) }
		l.Drain = func(stdout io.Reader) error { return protocol.Drain(stdout, out) }
		return t.exec(ctx, l)
	}, nil
}

func (a *attempt) commandLaunch(c *command.Command, site command.Site) launch {
	l := launch{programs: []string{}}
	needsShell := c.NeedsShell
	resolve := func(word command.Word) string {
		if a.Relayed && !filepath.IsLocal(word.Text) && word.Text != "" {
			word.Text = a.shippedCopy(word.Text)
		}
		switch {
		case !word.Program:
		case !a.Spec.Streaming && isFunction(a.environ(), word.Text):
			needsShell = true
		default:
			l.programs = append(l.programs, word.Text)
			// A shell does not look in the working directory.
			if c.NeedsShell && site.Find(word.Text) == "./"+word.Text {
				return "./" + word.Text
			}
		}
		return word.Text
	}
	if l.Args = c.Args(resolve); !needsShell {
		return l
	}
	if bash := cmp.Or(site.OnPath("bash"), a.node.Processes.LookPath("bash", defaultPath, "/")); bash != "" {
		// Without --norc, Debian's bash reads ~/.bashrc when it finds SSH_CLIENT set.
		l.Args = []string{bash, "--norc", "-o", "pipefail", "-c", c.BashScript(resolve)}
	} else {
		l.Args = []string{"/bin/sh", "-c", c.Script(resolve)}
	}
	return l
}

// isFunction says whether bash has exported a function of that name, in either of its spellings.
func isFunction(environ []string, name string) bool {
	return slices.ContainsFunc(environ, func(entry string) bool {
		rest, ok := strings.CutPrefix(entry, "BASH_FUNC_")
		return ok && (strings.HasPrefix(rest, name+"%%=") || strings.HasPrefix(rest, name+"()="))
	})
}

// outputClasses are those of the records that a program writes when it reads the given ones.
func outputClasses(spec *job.Spec, c casting, read command.Classes) command.Classes {
	switch c.Kind {
	case job.Command:
		if protocol, err := command.NewProtocol(spec, c.role); err == nil {
			return protocol.Classes()
		}
	case job.Absent:
		return read
	case job.Builtin:
		if found, _ := builtin.Lookup(spec, c.role, c.Text); found.Identity {
			return read
		}
	}
	return command.Classes{}
}
