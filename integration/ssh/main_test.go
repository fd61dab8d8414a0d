//go:build cluster

// Package ssh_test tests the SSH back end against OpenSSH on the test cluster.
package ssh_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// envRoot names the directory, seen by every host, in which the tests work.
const envRoot = "HRUN_TEST_ROOT"

func TestMain(m *testing.M) {
	if os.Getenv(envRoot) != "" {
		os.Exit(m.Run())
	}
	if err := runOnLoginHost(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// asUser mounts a noexec directory that only these tests see, and gives up root.
const asUser = `mount -t tmpfs -o noexec,mode=1777 tmpfs "$0/noexec" && cd "$0" &&
exec setpriv --reuid hpc --regid hpc --init-groups env HOME=/home/hpc USER=hpc ` + envRoot + `="$0" ./test "$@"`

// runOnLoginHost runs a copy of this binary in the cluster.
func runOnLoginHost() error {
	root, err := os.MkdirTemp("/home/hpc", "ssh-test")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	login := []string{"../testcluster", "root", "login", "unshare", "--mount", "sh", "-c", asUser, root}
	for _, arg := range os.Args[1:] {
		// The go command's log is in a directory that the cluster does not see.
		if !strings.HasPrefix(arg, "-test.testlogfile") {
			login = append(login, arg)
		}
	}
	for _, argv := range [][]string{
		{"cp", self, filepath.Join(root, "test")}, {"mkdir", filepath.Join(root, "noexec")}, {"chown", "-R", "hpc:", root}, login,
	} {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", argv[0], err)
		}
	}
	return nil
}
