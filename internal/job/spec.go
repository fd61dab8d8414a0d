// Package job describes a job, its tasks and their results as plain data. These types are stored
// in job directories and journals: add fields freely, but never rename one or renumber a constant.
package job

// The limits past which a job is refused.
const (
	MaxTasks    = 1_000_000
	MaxReducers = 100_000
	MaxCounters = 10_000
)

// DefaultName is that of a job or a cluster which the user has not named.
const DefaultName = "hrun"

// A Spec is everything about a job but its splits. Every front end produces one.
type Spec struct {
	ID   string
	Name string
	User string

	Inputs  []string // absolute paths or globs, one per argument
	Output  string   // absolute
	Staging string   // the hidden directory beside Output in which attempts write
	Dir     string   // where the job was submitted from

	Mappers  []Program // a chain; none is the identity
	Combiner Program
	Reducer  Program
	// OwnPartitioner and OwnOrder say that a Perl or Go job brings its own partitioner or comparators.
	OwnPartitioner, OwnOrder bool
	Script                   Script

	Maps, Reducers int
	Properties     Properties
	// Streaming selects Hadoop Streaming's bytes and command splitting over hrun's.
	Streaming bool

	Files      []File
	Environ    []string // the submitter's environment; for a -jt job, the cluster's and --copy-env
	Env        []string // --env, as NAME=value
	CopyEnv    []string // names that the job itself adds to --copy-env
	Prologue   string   // the site's shell commands, whose changes to the environment tasks see
	Umask      int
	CPUs, GPUs int // per task; zero CPUs means that none were asked for

	Overwrite   bool
	KeepGoing   bool
	MaxFailures int
	// SharedShuffle keeps map output in Staging instead of on the nodes.
	SharedShuffle bool
}

// ProgramKind says how a Program is run.
type ProgramKind uint8

const (
	// Absent is no program: records pass through.
	Absent ProgramKind = iota
	// Command is a shell command.
	Command
	// Builtin is an @name or a Hadoop class name.
	Builtin
	// Perl is a Hadoop::Runner script, by its path.
	Perl
	// Go is a binary that calls runner.Main, by its path.
	Go
)

// A Program is a mapper, combiner or reducer.
type Program struct {
	Kind ProgramKind
	Text string
}

// A Script is how a Perl job's script was started, so that its tasks can start it alike. It holds hrun's
// own flags, so it may differ between a job and the one that resumes it.
type Script struct {
	Args    []string
	Include []string // @INC
	Dir     string   // set if the script then changed to Spec.Dir
	// Changed names the variables that the script changed after its first job, which is as far as tasks run it.
	Changed []string
}

// A File is shipped to the tasks' private working directory.
type File struct {
	Path    string // absolute; a file or a directory
	Name    string // relative to the working directory, and inside it
	Archive bool   // unpack it into a directory called Name
}

// A Split is the input of one map: one chunk, or several small files.
type Split struct {
	Chunks []Chunk
	// Limit, unless zero, ends the split after that many records. It serves --sample.
	Limit int64 `cbor:",omitempty"`
}

// A Chunk is a byte range of an input file.
type Chunk struct {
	Path          string
	Input         int // which of Spec.Inputs named the file
	Start, Length int64
	// FileSize and ModTime (Unix nanoseconds) are as the job was planned, to notice a changed input.
	FileSize, ModTime int64
}

// Size is the split's length in bytes.
func (s Split) Size() int64 {
	var size int64
	for _, chunk := range s.Chunks {
		size += chunk.Length
	}
	return size
}
