package config

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
)

// A key is one setting. Its values come from TOML, or as text from a variable.
type key struct {
	name  string
	parse func(value any) (any, error)
	set   func(s *Settings, parsed any)
	show  func(s *Settings) any // nil if the setting is not set
}

var keys = []key{
	define("scheduler", oneOf("sge", "slurm", "ssh", "local"), func(s *Settings) *string { return &s.Scheduler }),
	define("queue", text, func(s *Settings) *string { return &s.Queue }),
	define("pe", text, func(s *Settings) *string { return &s.PE }),
	define("memory_resource", text, func(s *Settings) *string { return &s.MemoryResource }),
	define("gpu_resource", text, func(s *Settings) *string { return &s.GPUResource }),
	define("scheduler_args", list(shellWords), func(s *Settings) *[]string { return &s.SchedulerArgs }),
	define("prologue", script, func(s *Settings) *string { return &s.Prologue }),
	define("scratch", text, func(s *Settings) *string { return &s.Scratch }),
	define("interface", text, func(s *Settings) *string { return &s.Interface }),
	define("ports", scalar(parsePorts, formatPorts), func(s *Settings) *PortRange { return &s.Ports }),
	define("hosts", list(hostWords), func(s *Settings) *[]string { return &s.Hosts }),
	define("hostfile", text, func(s *Settings) *string { return &s.Hostfile }),
	define("ssh_command", text, func(s *Settings) *string { return &s.SSHCommand }),
	define("remote_dir", text, func(s *Settings) *string { return &s.RemoteDir }),
	define("cluster", count, func(s *Settings) *int { return &s.Cluster }),
	define("wait", duration, func(s *Settings) *time.Duration { return &s.Wait }),
	define("jobtracker", text, func(s *Settings) *string { return &s.Jobtracker }),
	define("slots", count, func(s *Settings) *int { return &s.Slots }),
	define("mem", scalar(ParseMemory, formatSize), func(s *Settings) *int64 { return &s.Mem }),
	define("time", duration, func(s *Settings) *time.Duration { return &s.Time }),
	define("master", oneOf("auto", "here", "node"), func(s *Settings) *string { return &s.Master }),
	define("shuffle", oneOf("local", "shared"), func(s *Settings) *string { return &s.Shuffle }),
	define("hdfs_root", text, func(s *Settings) *string { return &s.HDFSRoot }),
	define("history_age", duration, func(s *Settings) *time.Duration { return &s.HistoryAge }),
	define("max_wait", positive(duration), func(s *Settings) *time.Duration { return &s.MaxWait }),
	define("max_local_slots", positive(count), func(s *Settings) *int { return &s.MaxLocalSlots }),
}

func define[T any](name string, k kind[T], field func(*Settings) *T) key {
	return key{
		name:  name,
		parse: func(value any) (any, error) { return k.parse(value) },
		set:   func(s *Settings, parsed any) { *field(s) = parsed.(T) },
		show: func(s *Settings) any {
			if reflect.ValueOf(*field(s)).IsZero() {
				return nil
			}
			return k.show(*field(s))
		},
	}
}

// Profile is the settings as a table to add to a settings file. The caps are left out, since they
// belong to the administrator.
func (s Settings) Profile(name string) string {
	s.MaxWait, s.MaxLocalSlots = 0, 0
	quotedName, _ := strings.CutSuffix(tomlLine(name, true), " = true\n")
	table := "[profile." + quotedName + "]\n"
	for _, k := range keys {
		if value := k.show(&s); value != nil {
			table += tomlLine(k.name, value)
		}
	}
	return table
}

func tomlLine(key string, value any) string {
	line, err := toml.Marshal(map[string]any{key: value})
	if err != nil {
		panic(fmt.Sprintf("config: cannot write %s = %v: %v", key, value, err))
	}
	return string(line)
}
