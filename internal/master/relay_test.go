package master

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/wire"
)

func TestTheRelayServesOnlyAJobsOwnFiles(t *testing.T) {
	dir := t.TempDir()
	input, other := filepath.Join(dir, "input"), filepath.Join(dir, "other")
	check(t, errors.Join(os.WriteFile(input, []byte("abc"), 0o600), os.WriteFile(other, []byte("private"), 0o600)))
	splits := []job.Split{{Chunks: []job.Chunk{{Path: input, Length: 3}}}}
	r := newRig(t, true, splits, 1)
	id, staging := r.job.Spec.ID, r.job.Spec.Staging

	conn, err := r.network.Open(t.Context(), r.addrs, wire.Request{Read: &wire.Read{Job: id, Path: input}})
	check(t, err)
	defer conn.Close()
	var size int64
	var block wire.Block
	check(t, errors.Join(conn.Receive(&size), conn.Send(wire.Range{Offset: 1, Length: 9}), conn.Receive(&block)))
	if size != 3 || string(block.Data) != "bc" {
		t.Errorf("read %q of %d bytes", block.Data, size)
	}
	check(t, conn.Send(wire.Range{Length: wire.MaxBlock + 1}))
	if err := conn.Receive(&block); err == nil {
		t.Error("an oversized range was served")
	}

	unrelayed := newRig(t, false, splits, 1)
	for name, test := range map[string]struct {
		*rig
		request wire.Request
	}{
		"another file":          {r, wire.Request{Read: &wire.Read{Job: id, Path: other}}},
		"a climb from staging":  {r, wire.Request{Read: &wire.Read{Job: id, Path: staging + "/maps-0/../../clusters/c/ticket"}}},
		"another job's input":   {r, wire.Request{Read: &wire.Read{Job: "other", Path: input}}},
		"a climb in a job's id": {r, wire.Request{Files: "../clusters/c"}},
		"an unknown job":        {r, wire.Request{Upload: &wire.Upload{Ref: wire.Ref{Job: "other"}}}},
		"a shared cluster":      {unrelayed, wire.Request{Read: &wire.Read{Job: unrelayed.job.Spec.ID, Path: input}}},
	} {
		if _, err := test.network.Open(t.Context(), test.addrs, test.request); !errors.As(err, new(wire.Refusal)) {
			t.Errorf("%s: got %v, want a refusal", name, err)
		}
	}
}
