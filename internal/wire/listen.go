package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"time"
)

// Loopback is the Binding.Interface of a cluster that stays on one machine.
const Loopback = "loopback"

// A Binding says where a process listens.
type Binding struct {
	Interface           string // a name such as ib0; empty for all
	FirstPort, LastPort int    // zero for any
}

// A Listener accepts the cluster's connections.
type Listener struct {
	// Name is host:port, for people. Addrs are the ways to reach it, the likeliest first.
	Name  string
	Addrs []string

	network *Network
	tcp     net.Listener
}

// Listen opens a port.
func (n *Network) Listen(binding Binding) (*Listener, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	hosts, err := interfaceAddresses(binding.Interface)
	if err != nil {
		return nil, err
	}
	bind := ""
	if binding.Interface == "" {
		hosts = append(hosts, host, "127.0.0.1")
	} else {
		bind, hosts = hosts[0], hosts[:1]
	}
	var tcp net.Listener
	for port := binding.FirstPort; tcp == nil; port++ {
		tcp, err = net.Listen("tcp", net.JoinHostPort(bind, strconv.Itoa(port)))
		if err != nil && port >= binding.LastPort {
			return nil, fmt.Errorf("no port to listen on at %s: %w; widen the setting \"ports\"", host, err)
		}
	}
	port := strconv.Itoa(tcp.Addr().(*net.TCPAddr).Port)
	listener := &Listener{Name: net.JoinHostPort(host, port), network: n, tcp: tcp}
	for _, host := range hosts {
		listener.Addrs = append(listener.Addrs, net.JoinHostPort(host, port))
	}
	return listener, nil
}

// interfaceAddresses lists the addresses that another host could use, IPv4 first.
func interfaceAddresses(name string) ([]string, error) {
	if name == Loopback {
		return []string{"127.0.0.1"}, nil
	}
	list := net.InterfaceAddrs
	if name != "" {
		device, err := net.InterfaceByName(name)
		if err != nil {
			return nil, fmt.Errorf("network interface %s: %w; correct the setting \"interface\"", name, err)
		}
		list = device.Addrs
	}
	addrs, err := list()
	var v4, v6 []string
	for _, addr := range addrs {
		switch network, ok := addr.(*net.IPNet); {
		case !ok || name == "" && !network.IP.IsGlobalUnicast() || network.IP.IsLinkLocalUnicast():
		case network.IP.To4() != nil:
			v4 = append(v4, network.IP.String())
		default:
			v6 = append(v6, network.IP.String())
		}
	}
	if err == nil && name != "" && len(v4)+len(v6) == 0 {
		err = fmt.Errorf("network interface %s has no address; correct the setting \"interface\"", name)
	}
	return slices.Concat(v4, v6), err
}

// Close stops accepting connections.
func (l *Listener) Close() error { return l.tcp.Close() }

// Serve passes each request to handle, which must Answer it, until the listener is closed.
// A connection is closed when handle returns.
func (l *Listener) Serve(handle func(*Conn, *Request)) {
	for {
		raw, err := l.tcp.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(headStart) // Out of file descriptors, most likely; connections will end.
			continue
		}
		go l.serve(l.network.secure(raw, tls.Server), handle)
	}
}

func (l *Listener) serve(conn *Conn, handle func(*Conn, *Request)) {
	defer conn.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 2*dialTimeout)
	defer cancel()
	var request Request
	if conn.tls.HandshakeContext(ctx) != nil || conn.Receive(&request) != nil {
		return
	}
	if request.Version != Version {
		_ = conn.Answer(fmt.Errorf("the master speaks protocol %d and this hrun %d; use the hrun that started the cluster, or start a new one",
			Version, request.Version))
		return
	}
	handle(conn, &request)
}
