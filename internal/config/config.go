// Package config reads a site's and a user's settings.
package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// DefaultMem is a slot's share where neither the user nor the scheduler has named one.
const DefaultMem = 512 << 20

// siteFile holds the administrator's settings.
const siteFile = "/etc/hrun/config.toml"

// Settings are the defaults for flags. A zero value is not set.
type Settings struct {
	Scheduler, Queue, PE, MemoryResource, GPUResource string
	SchedulerArgs                                     []string
	Prologue, Scratch, Interface                      string
	Ports                                             PortRange
	Hosts                                             []string
	Hostfile, SSHCommand, RemoteDir                   string
	Cluster                                           int
	Wait                                              time.Duration
	Jobtracker                                        string
	Slots                                             int
	Mem                                               int64
	Time                                              time.Duration
	Master, Shuffle                                   string
	HDFSRoot                                          string
	HistoryAge                                        time.Duration

	// The caps, which the caller applies after the flags.
	MaxWait       time.Duration
	MaxLocalSlots int
}

// A PortRange includes both ends.
type PortRange struct{ First, Last int }

// Load reads the site's file, the user's, the profile in both, and the HRUN_ variables, of which later
// ones win. If profile is empty, HRUN_PROFILE names it.
func Load(profile string) (Settings, error) {
	return load(siteFile, UserFile(os.Getenv), profile, os.Getenv)
}

// UserFile is where the user's settings are, or "" for a user without a home.
func UserFile(getenv func(string) string) string {
	// A relative path would read from the current directory.
	for _, dir := range []string{getenv("XDG_CONFIG_HOME"), filepath.Join(getenv("HOME"), ".config")} {
		if filepath.IsAbs(dir) {
			return filepath.Join(dir, "hrun", "config.toml")
		}
	}
	return ""
}

func load(sitePath, userPath, profile string, getenv func(string) string) (Settings, error) {
	site, err := readFile(sitePath)
	if err != nil {
		return Settings{}, err
	}
	user, err := readFile(userPath)
	if err != nil {
		return Settings{}, err
	}
	if profile == "" {
		profile = getenv("HRUN_PROFILE")
	}
	if profile != "" {
		known := slices.Concat(slices.Collect(maps.Keys(site.profiles)), slices.Collect(maps.Keys(user.profiles)))
		if !slices.Contains(known, profile) {
			return Settings{}, unknownProfile(profile, known, sitePath, userPath)
		}
	}
	variables, err := readVariables(getenv)
	if err != nil {
		return Settings{}, err
	}
	var s, caps Settings
	caps.apply(site.defaults, site.profiles[profile])
	s.apply(site.defaults, user.defaults, site.profiles[profile], user.profiles[profile], variables)
	// The site's profile must not undo a cap that the user's defaults lowered, nor the user raise one.
	var own Settings
	own.apply(user.defaults, user.profiles[profile], variables)
	s.MaxWait, s.MaxLocalSlots = lower(caps.MaxWait, own.MaxWait), lower(caps.MaxLocalSlots, own.MaxLocalSlots)
	return s, nil
}

// A layer is the settings from one table, or from the environment, already checked.
type layer []assignment

type assignment struct {
	key   key
	value any
}

func (s *Settings) apply(layers ...layer) {
	for _, l := range layers {
		// A layer that says where to run replaces what earlier ones said.
		for _, a := range l {
			switch a.key.name {
			case "cluster":
				s.Jobtracker = ""
			case "jobtracker":
				s.Cluster = 0
			case "hosts", "hostfile":
				s.Hosts, s.Hostfile = nil, ""
			}
		}
		for _, a := range l {
			a.key.set(s, a.value)
		}
	}
}

func readVariables(getenv func(string) string) (layer, error) {
	var l layer
	for _, k := range keys {
		name := "HRUN_" + strings.ToUpper(k.name)
		if text := getenv(name); text != "" {
			value, err := k.parse(text)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			l = append(l, assignment{k, value})
		}
	}
	return l, nil
}

// lower picks the tighter of two caps, where zero is none.
func lower[T ~int | ~int64](a, b T) T {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

func unknownProfile(profile string, known []string, sitePath, userPath string) error {
	if len(known) == 0 {
		return fmt.Errorf("unknown profile %q: none is defined; add a [profile.NAME] table to %s", profile, strings.TrimSuffix(sitePath+" or "+userPath, " or "))
	}
	slices.Sort(known)
	return fmt.Errorf("unknown profile %q: the profiles are %s", profile, strings.Join(slices.Compact(known), ", "))
}
