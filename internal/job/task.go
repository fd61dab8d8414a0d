package job

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
)

// Phase tells maps from reduces.
type Phase uint8

// The phases, in the order in which they run.
const (
	Map Phase = iota
	Reduce
)

func (p Phase) String() string {
	if p == Map {
		return "map"
	}
	return "reduce"
}

// A TaskID names a task within its job. Index is HADOOP_TASK_ID.
type TaskID struct {
	_     struct{} `cbor:",toarray"`
	Phase Phase
	Index int
}

func (t TaskID) String() string { return fmt.Sprintf("%s-%d", t.Phase, t.Index) }

// ParseTaskID reads "map-3" or "reduce-0", or for short "m3" and "r0".
func ParseTaskID(text string) (TaskID, error) {
	digits := strings.TrimLeft(text, "mapreduc-_")
	index, err := strconv.Atoi(digits)
	for _, phase := range []Phase{Map, Reduce} {
		name := strings.TrimRight(strings.TrimSuffix(text, digits), "-_")
		if err == nil && (name == phase.String() || name == phase.String()[:1]) {
			return TaskID{Phase: phase, Index: index}, nil
		}
	}
	return TaskID{}, fmt.Errorf("%q is not a task; write map-3 or reduce-0", text)
}

// An AttemptID names one try at a task. Each master that takes the job on has its own Term,
// from 1, so that no two masters make the same id.
type AttemptID struct {
	_    struct{} `cbor:",toarray"`
	Task TaskID
	Term int
	Try  int // from 0 in each term
}

// Number is the attempt's number as Hadoop counts it, a thousand to each master.
func (a AttemptID) Number() int { return max(a.Term-1, 0)*1000 + a.Try }

func (a AttemptID) String() string { return fmt.Sprintf("%s.%d.%d", a.Task, a.Term, a.Try) }

// HadoopID is the job's id in the shape that programs written for Hadoop take apart.
func (s *Spec) HadoopID() string { return fmt.Sprintf("job_%d_0001", crc32.ChecksumIEEE([]byte(s.ID))) }
