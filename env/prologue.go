package env

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// divider sets the listings of the environment apart from each other and from what start-up files print.
const divider = "\x00=\x00"

// The prologue comes on standard input, where ps does not show it.
const prologueScript = `printf '\0=\0'; /usr/bin/env -0; printf '\0=\0'
eval '%s' </dev/null >&2
hrun_status=$?; [ "$hrun_status" = 0 ] || exit "$hrun_status"
/usr/bin/env -0; printf '\0=\0'
`

// AfterPrologue runs shell commands, such as "module load python", in environ and returns it with
// their changes. They run in bash, or in sh where there is none, and the last one must succeed.
func AfterPrologue(ctx context.Context, environ []string, prologue string) ([]string, error) {
	if strings.TrimSpace(prologue) == "" {
		return environ, nil
	}
	shell, err := exec.LookPath("bash")
	if err != nil {
		shell = "/bin/sh"
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, shell, "-s")
	cmd.Env = append([]string{}, environ...)
	cmd.Stdin = strings.NewReader(fmt.Sprintf(prologueScript, strings.NewReplacer("'", `'\''`, "\r\n", "\n").Replace(prologue)))
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second // it may start a daemon
	if err = cmd.Run(); errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	listings := strings.Split(stdout.String(), divider)
	if err == nil && len(listings) != 4 {
		err = errors.New("it ended the shell; remove its exit or exec")
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	if err != nil {
		if said := bytes.TrimSpace(stderr.Bytes()); len(said) > 0 {
			err = fmt.Errorf("%w: %s", err, said[max(0, len(said)-1000):])
		}
		return nil, fmt.Errorf("the prologue failed: %w", err)
	}
	return withChanges(environ, entries(listings[1]), entries(listings[2])), nil
}

func entries(listing string) []string {
	return strings.FieldsFunc(listing, func(r rune) bool { return r == 0 })
}

// withChanges applies only the differences between two listings, since a shell adds, drops and
// reformats variables of its own accord.
func withChanges(environ, before, after []string) []string {
	unset := map[string]bool{}
	for _, entry := range before {
		unset[nameOf(entry)] = true
	}
	var changed []string
	for _, entry := range after {
		delete(unset, nameOf(entry))
		if !slices.Contains(before, entry) {
			changed = append(changed, entry)
		}
	}
	return slices.DeleteFunc(overlay(environ, changed), func(entry string) bool { return unset[nameOf(entry)] })
}
