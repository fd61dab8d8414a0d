//go:build cluster

// Package dashboard tests the hrun binary's dashboard in Chromium, which must be on PATH.
package dashboard

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

const patience = time.Minute

var (
	hrun    string
	browser context.Context
)

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	dir, err := os.MkdirTemp("", "hrun-dashboard-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	hrun = filepath.Join(dir, "hrun")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", hrun, "../../cmd/hrun")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	// The browser can resolve no name, so a page that needed the network would fail.
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.WindowSize(1280, 900), chromedp.StartTimeout(patience),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	defer stop()
	browser, stop = chromedp.NewContext(allocator)
	defer stop()
	if err := chromedp.Do(browser); err != nil {
		return fmt.Errorf("starting Chromium: %w", err)
	}
	m.Run()
	return nil
}

// A user has a directory to work in, and a tab in the browser.
type user struct {
	*testing.T
	dir, home string
	tab       context.Context
}

// newUser fails its test if a script throws, or the page tries what its content security policy forbids.
func newUser(t *testing.T) *user {
	u := &user{T: t, dir: t.TempDir()}
	u.home = filepath.Join(u.dir, "home")
	tab, closeTab := chromedp.NewContext(browser)
	u.tab = tab
	var watching sync.WaitGroup
	messages := chromedp.Console(tab)
	watching.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if (message.Type == chromedp.ConsoleException || message.Type == "error") && !strings.HasPrefix(message.Text, "Failed to load resource") {
				t.Errorf("the browser's console says: %s", message.Text)
			}
		}
	})
	t.Cleanup(func() { closeTab(); watching.Wait() })
	return u
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) write(name, content string) {
	u.must(os.WriteFile(filepath.Join(u.dir, name), []byte(content), 0o755))
}

func (u *user) command(args ...string) *exec.Cmd {
	command := exec.Command(hrun, args...)
	command.Dir, command.Env = u.dir, append(os.Environ(), "HRUN_HOME="+u.home)
	return command
}

func (u *user) run(status int, args ...string) {
	u.Helper()
	command := u.command(args...)
	if output, err := command.CombinedOutput(); command.ProcessState.ExitCode() != status {
		u.Fatalf("hrun %q: %v, want status %d\n%s", args, err, status, output)
	}
}

// serve starts a command, and returns the address that it prints with all that came before.
func (u *user) serve(args ...string) (command *exec.Cmd, address, before string) {
	u.Helper()
	command = u.command(args...)
	output, err := command.StdoutPipe()
	u.must(err)
	command.Stderr = command.Stdout
	u.must(command.Start())
	u.Cleanup(func() {
		_ = command.Process.Signal(os.Interrupt) // It may have ended.
		_ = command.Wait()
	})
	for lines := bufio.NewScanner(output); lines.Scan(); before += lines.Text() + "\n" {
		if strings.HasPrefix(lines.Text(), "http://") {
			return command, lines.Text(), before
		}
	}
	u.Fatalf("hrun %q printed no address:\n%s", args, before)
	return
}

func (u *user) do(steps ...chromedp.Action[chromedp.Void]) {
	u.Helper()
	ctx, cancel := context.WithTimeout(u.tab, patience)
	defer cancel()
	u.must(chromedp.Do(ctx, steps...))
}

func evaluate[T any](u *user, expression string) T {
	u.Helper()
	value, err := chromedp.Run(u.tab, chromedp.Evaluate[T](expression))
	u.must(err)
	return value
}

// await waits until a JavaScript expression is true.
func (u *user) await(condition string) {
	u.Helper()
	for deadline := time.Now().Add(patience); !evaluate[bool](u, "Boolean("+condition+")"); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("still not true: %s\nThe page says:\n%s", condition, evaluate[string](u, "document.body.innerText"))
		}
	}
}

// see waits until each text is on the page.
func (u *user) see(texts ...string) {
	u.Helper()
	for _, text := range texts {
		quoted, _ := json.Marshal(text)
		u.await(fmt.Sprintf("document.body.innerText.includes(%s)", quoted))
	}
}

// point waits for an element, and returns its middle.
func (u *user) point(selector string) (x, y float64) {
	u.Helper()
	element := fmt.Sprintf("document.querySelector(%q)", selector)
	u.await(element)
	middle := evaluate[[2]float64](u, "(e => { e.scrollIntoView({block: 'center'}); const b = e.getBoundingClientRect(); return [b.x + b.width/2, b.y + b.height/2] })("+element+")")
	return middle[0], middle[1]
}

func (u *user) click(selector string) {
	u.Helper()
	u.do(chromedp.MouseClickXY(u.point(selector)))
}
