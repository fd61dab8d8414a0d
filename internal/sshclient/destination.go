package sshclient

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// A Destination is a host as the user names it. What is empty is left to ssh's configuration.
type Destination struct{ User, Host, Port string }

// These names reach ssh's arguments and a ProxyCommand's shell, where they must be plain words.
var (
	userName = regexp.MustCompile(`^\w[\w.@-]*$`)
	hostName = regexp.MustCompile(`^\w[\w.+-]{0,252}$`)
)

// ParseDestination reads [USER@]HOST[:PORT]. An IPv6 address needs brackets only before a port.
func ParseDestination(text string) (Destination, error) {
	d := Destination{Host: text}
	if at := strings.LastIndexByte(text, '@'); at >= 0 {
		d.User, d.Host = text[:at], text[at+1:]
		if !userName.MatchString(d.User) {
			return Destination{}, fmt.Errorf("%.80q is not a user name", d.User)
		}
	}
	if host, port, err := net.SplitHostPort(d.Host); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return Destination{}, fmt.Errorf("%.80q is not a port from 1 to 65535", port)
		}
		d.Host, d.Port = host, strconv.FormatUint(number, 10)
	} else if strings.HasPrefix(d.Host, "[") && strings.HasSuffix(d.Host, "]") {
		d.Host = d.Host[1 : len(d.Host)-1]
	}
	address, err := netip.ParseAddr(d.Host)
	isAddress := err == nil && (address.Zone() == "" || hostName.MatchString(address.Zone()))
	if !isAddress && !hostName.MatchString(d.Host) {
		return Destination{}, fmt.Errorf("%.80q is not a host name", d.Host)
	}
	return d, nil
}

func (d Destination) String() string {
	text := d.Host
	if d.Port != "" {
		text = net.JoinHostPort(d.Host, d.Port)
	}
	if d.User != "" {
		text = d.User + "@" + text
	}
	return text
}

// arguments name the destination to OpenSSH.
func (d Destination) arguments() []string {
	var args []string
	if d.User != "" {
		args = append(args, "-l", d.User)
	}
	if d.Port != "" {
		args = append(args, "-p", d.Port)
	}
	return append(args, d.Host)
}

// loginCommand is what the user types to log in there.
func (d Destination) loginCommand() string { return "ssh " + strings.Join(d.arguments(), " ") }
