package order

import (
	"math/rand/v2"
	"testing"
)

func TestHashingByWordsGivesTheHashByBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 300 {
		var data []byte
		for want := int32(1); len(data) < 40; {
			if got := hashBytes(1, data); got != want {
				t.Fatalf("the hash of %q is %d, want %d", data, got, want)
			}
			b := []byte{0, 0x7f, 0x7f, 0x80, 0xff, byte(random.Uint32())}[random.IntN(6)]
			data, want = append(data, b), 31*want+int32(int8(b))
		}
	}
}
