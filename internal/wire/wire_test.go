package wire

import (
	"archive/tar"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hrun/hrun/internal/codec"
)

func newNetwork(t *testing.T) *Network {
	t.Helper()
	keys, err := NewKeys()
	if err != nil {
		t.Fatal(err)
	}
	network, err := keys.Network()
	if err != nil {
		t.Fatal(err)
	}
	return network
}

// serve answers every request, and counts them.
func serve(t *testing.T, network *Network) (*Listener, *atomic.Int64) {
	t.Helper()
	listener, err := network.Listen(Binding{Interface: Loopback})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	served := new(atomic.Int64)
	go listener.Serve(func(conn *Conn, _ *Request) {
		served.Add(1)
		_ = conn.Answer(nil)
	})
	return listener, served
}

// exchange sends bytes over TLS, and returns all that comes back.
func exchange(t *testing.T, addr string, config *tls.Config, data []byte) []byte {
	t.Helper()
	conn, err := tls.Dial("tcp", addr, config)
	if err != nil {
		return nil
	}
	defer conn.Close()
	_, _ = conn.Write(data)
	reply, _ := io.ReadAll(conn)
	return reply
}

func TestAClientWithoutTheKeyGetsNothing(t *testing.T) {
	network := newNetwork(t)
	listener, served := serve(t, network)
	request := codec.AppendFrame(nil, Request{Version: Version, Nudge: true})
	anonymous, stranger := network.tls.Clone(), network.tls.Clone()
	anonymous.Certificates, stranger.Certificates = nil, newNetwork(t).tls.Certificates
	for name, config := range map[string]*tls.Config{"no key": anonymous, "another cluster's key": stranger} {
		if reply := exchange(t, listener.Addrs[0], config, request); len(reply) > 0 || served.Load() > 0 {
			t.Errorf("%s: got %q", name, reply)
		}
	}
	if reply := exchange(t, listener.Addrs[0], network.tls, request); len(reply) == 0 || served.Load() != 1 {
		t.Error("the owner was not served")
	}
}

func TestBadMessagesAreDroppedAndTheServerGoesOn(t *testing.T) {
	network := newNetwork(t)
	listener, served := serve(t, network)
	damaged := codec.AppendFrame(nil, Request{Version: Version, Nudge: true})
	damaged[len(damaged)-1] ^= 1
	for name, data := range map[string][]byte{
		"oversized": {0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0}, "damaged": damaged, "of another type": codec.AppendFrame(nil, []int{1, 2}),
	} {
		if reply := exchange(t, listener.Addrs[0], network.tls, data); len(reply) > 0 || served.Load() > 0 {
			t.Errorf("%s: got %q", name, reply)
		}
	}
	if reply := exchange(t, listener.Addrs[0], network.tls, codec.AppendFrame(nil, Request{Version: Version + 1})); !bytes.Contains(reply, []byte("speaks protocol")) {
		t.Errorf("another version got %q", reply)
	}
	if _, err := network.Open(t.Context(), listener.Addrs, Request{Nudge: true}); err != nil {
		t.Error(err)
	}
}

func TestOpenFindsTheAddressThatHoldsTheKey(t *testing.T) {
	network := newNetwork(t)
	ours, _ := serve(t, network)
	other, otherServed := serve(t, newNetwork(t))
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	if _, err := network.Open(t.Context(), []string{silent.Addr().String(), other.Addrs[0], ours.Addrs[0]}, Request{Nudge: true}); err != nil {
		t.Error(err)
	}
	_, err = network.Open(t.Context(), other.Addrs, Request{Nudge: true})
	if err == nil || !strings.Contains(err.Error(), "does not belong to this cluster") || otherServed.Load() > 0 {
		t.Errorf("another cluster's port gave %v", err)
	}
}

func TestATreeCannotLeaveItsDirectory(t *testing.T) {
	for name, headers := range map[string][]tar.Header{
		"by name": {{Name: "../escaped", Typeflag: tar.TypeReg}},
		"by link": {{Name: "up", Typeflag: tar.TypeSymlink, Linkname: ".."}, {Name: "up/escaped", Typeflag: tar.TypeReg}},
	} {
		var stream bytes.Buffer
		archive := tar.NewWriter(&stream)
		parent := t.TempDir()
		err := os.Mkdir(filepath.Join(parent, "inside"), 0o700)
		for _, header := range headers {
			err = errors.Join(err, archive.WriteHeader(&header))
		}
		if err := errors.Join(err, archive.Close(), stream.WriteByte(treeEnd)); err != nil {
			t.Fatal(err)
		}
		err = ReceiveTree(&stream, filepath.Join(parent, "inside"))
		if _, statErr := os.Lstat(filepath.Join(parent, "escaped")); err == nil || statErr == nil {
			t.Errorf("%s: error %v", name, err)
		}
	}
}

func TestATreeThatIsCutShortIsAnError(t *testing.T) {
	source := t.TempDir()
	var stream bytes.Buffer
	if err := errors.Join(os.WriteFile(source+"/a", []byte("a"), 0o600), os.WriteFile(source+"/b", []byte("b"), 0o600), SendTree(&stream, source)); err != nil {
		t.Fatal(err)
	}
	for length := 0; length < stream.Len(); length += 256 {
		if ReceiveTree(bytes.NewReader(stream.Bytes()[:length]), t.TempDir()) == nil {
			t.Errorf("%d of %d bytes passed for the whole", length, stream.Len())
		}
	}
	if err := ReceiveTree(&stream, t.TempDir()); err != nil {
		t.Error(err)
	}
}
