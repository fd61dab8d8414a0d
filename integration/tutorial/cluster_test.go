//go:build cluster

package tutorial

import (
	"os"
	"os/exec"
	"testing"
)

func TestOnGridEngineAndOverSSH(t *testing.T) {
	root, err := os.MkdirTemp("/home/hpc", "tutorial")
	if err == nil {
		err = exec.Command("chown", "hpc:", root).Run()
	}
	if err != nil {
		t.Fatal("the test cluster must be up, and this test runs as root:", err)
	}
	defer os.RemoveAll(root)
	local, cluster := readTutorial(t)
	follow(t, local+cluster, root, []string{"../testcluster", "run", "env", "HRUN_SCHEDULER=sge", "timeout", "240"})
}
