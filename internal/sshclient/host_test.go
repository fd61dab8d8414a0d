package sshclient

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hrun/hrun/internal/sshtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newClient(t *testing.T) *Client {
	client := New(nil)
	t.Cleanup(client.Close)
	return client
}

func hostAt(t *testing.T, client *Client, address string) *Host {
	to, err := ParseDestination(address)
	must(t, err)
	return client.Host(to)
}

func wantOutput(t *testing.T, host *Host, script, want string) {
	t.Helper()
	if got, err := host.Run(t.Context(), script); got != want || err != nil {
		t.Errorf("%s: got %q, %v; want %q", script, got, err, want)
	}
}

func wantFailure(t *testing.T, host *Host, refused bool, phrases ...string) {
	t.Helper()
	_, err := host.Run(t.Context(), "true")
	for _, phrase := range phrases {
		if err == nil || IsRefusal(err) != refused || !strings.Contains(err.Error(), phrase) {
			t.Errorf("error = %v, want %q in it and refused = %v", err, phrase, refused)
		}
	}
}

func TestScriptsShareAConnectionButNoState(t *testing.T) {
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{Noise: "Welcome!\nno newline"})
	host := hostAt(t, newClient(t), server.Address)
	wantOutput(t, host, "x=1; cat; echo out; printf err >&2", "out\nerr")
	_, err := host.Run(t.Context(), `printf 'no\033[2J\nluck'; exit 3`)
	if failure, ok := errors.AsType[*ScriptError](err); !ok || failure.Output != "no [2J luck" {
		t.Errorf("error = %q, want the script's words without control characters", err)
	}
	wantOutput(t, host, `echo "[$x]"; printf %010000d 0`, "[]\n"+strings.Repeat("0", 10000))
	if n := server.Connections.Load(); n != 1 {
		t.Errorf("%d connections, want 1", n)
	}
}

func TestAClosedAccountIsQuoted(t *testing.T) {
	banner := strings.Repeat("Authorised use only. ", 1000)
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{Noise: banner + "This account has expired.", NoLogin: true})
	_, err := hostAt(t, newClient(t), server.Address).Run(t.Context(), "true")
	if err == nil || !strings.HasSuffix(err.Error(), "This account has expired.") || len(err.Error()) > 500 {
		t.Errorf("error = %v, want the end of what the host said", err)
	}
}

func TestAnAbandonedScriptDoesNotAnswerForTheNext(t *testing.T) {
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{})
	host := hostAt(t, newClient(t), server.Address)
	wantOutput(t, host, "true", "")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := host.Run(ctx, "while [ -d \"$HOME\" ]; do sleep 0.1; done; echo late"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("error = %v, want the deadline", err)
	}
	wantOutput(t, host, "echo next", "next")
}

func TestFollowKeepsEarlyAndLateOutputOutOfTheReply(t *testing.T) {
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{})
	host := hostAt(t, newClient(t), server.Address)
	reply, rest, err := host.RunAndFollow(t.Context(),
		"echo early >&9; echo reply; (exec >&9 2>&9; until [ -e go ]; do sleep 0.02; done; echo late) &")
	must(t, err)
	defer rest.Close()
	wantOutput(t, host, ": >go", "")
	if text, err := io.ReadAll(rest); reply != "reply" || string(text) != "early\nlate\n" || err != nil {
		t.Errorf("reply %q, then %q, %v", reply, text, err)
	}
}

func TestUploadWithAndWithoutSFTP(t *testing.T) {
	content := bytes.Repeat([]byte("\x00\r\n\xff line\n"), 30_000)
	user := sshtest.NewUser(t)
	for _, noise := range []string{"", "Welcome to the cluster\n"} {
		server := user.Serve(t, sshtest.Options{Noise: noise})
		host := hostAt(t, newClient(t), server.Address)
		upload := func(path string) error {
			return host.Upload(t.Context(), path, io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
		}
		path := filepath.Join(server.Home, ` it's "$a" \b`)
		must(t, upload(path))
		if got, _ := os.ReadFile(path); !bytes.Equal(got, content) || host.noSFTP.Load() != (noise != "") {
			t.Errorf("noise %q: %d of %d bytes arrived, without SFTP: %v", noise, len(got), len(content), host.noSFTP.Load())
		}
		if err := upload(filepath.Join(server.Home, "missing", "file")); err == nil || !strings.Contains(err.Error(), "missing/file") {
			t.Errorf("noise %q: error = %v, want the path in it", noise, err)
		}
	}
}

func TestDroppedConnectionsAreRetried(t *testing.T) {
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{Drops: 2})
	wantOutput(t, hostAt(t, newClient(t), server.Address), "echo in", "in")
}

func TestALostConnectionIsMadeAgain(t *testing.T) {
	server := sshtest.NewUser(t).Serve(t, sshtest.Options{})
	client := newClient(t)
	host := hostAt(t, client, server.Address)
	wantOutput(t, host, "echo one", "one")
	server.Disconnect()
	<-host.shell.ended
	<-client.transport.(*builtin).links.values[server.Address].lost
	wantOutput(t, host, "echo two", "two")
}

func TestASilentServerCostsTheConnectTimeout(t *testing.T) {
	user := sshtest.NewUser(t)
	user.Append(t, "config", "ConnectTimeout 1")
	server := user.Serve(t, sshtest.Options{})
	server.Silent.Store(true)
	wantFailure(t, hostAt(t, newClient(t), server.Address), false, "no answer within 1s")
}

type unanswering struct {
	ssh.Conn
	closed chan struct{}
}

func (c unanswering) SendRequest(string, bool, []byte) (bool, []byte, error) {
	<-c.closed
	return false, nil, net.ErrClosed
}

func (c unanswering) Close() error {
	close(c.closed)
	return nil
}

func TestKeepaliveClosesAConnectionThatStopsAnswering(t *testing.T) {
	conn := unanswering{closed: make(chan struct{})}
	go keepAlive(t.Context(), &ssh.Client{Conn: conn}, time.Millisecond)
	select {
	case <-conn.closed:
	case <-time.After(time.Minute):
		t.Error("the connection is still open")
	}
}
