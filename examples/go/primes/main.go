// Primes finds the first prime from each number in its input. The search can be slow, so each map runs
// it on all of the task's cores; the output is in input order all the same.
//
//	seq 1000000 1000 2000000 > numbers && go run ./examples/go/primes --cpus 2 numbers out
package main

import (
	"bytes"
	"errors"
	"math/big"

	"github.com/hrun/hrun/runner"
	"github.com/hrun/hrun/task"
)

func main() {
	runner.Main(runner.Job{Mapper: task.MapFunc(nextPrime), Goroutines: runner.OnePerCPU})
}

func nextPrime(c task.Context, _, line []byte) error {
	if line = bytes.TrimSpace(line); len(line) == 0 {
		return nil
	}
	n, ok := new(big.Int).SetString(string(line), 10)
	if !ok || n.Sign() < 0 {
		return errors.New("it is not a natural number")
	}
	c.SetStatus("searching from " + n.String())
	for !n.ProbablyPrime(20) {
		if err := c.Err(); err != nil {
			return err
		}
		c.Progress()
		n.Add(n, big.NewInt(1))
	}
	return c.Emit(line, n.Append(nil, 10))
}
