package perljob

import (
	"encoding/binary"
	"errors"
)

// A frame is one of these letters, a 32-bit length and that many bytes. Hadoop::Runner::Pipe is the other end.
const (
	settingsFrame = 'S' // to Perl: fields, names and values in turn
	batchFrame    = 'B' // to Perl: input, as a field of 32-bit counts and then strings
	pairsFrame    = 'P' // from Perl: output, or when empty a sign of life
	counterFrame  = 'C' // from Perl: the fields group, name and increment
	endFrame      = 'Z' // both ways, so that neither side takes a crash for the end

	headerSize = 5
	batchSize  = 64 << 10
)

var errGarbled = errors.New("the data from Hadoop::Runner is garbled")

// seal fills in the header of a frame whose body follows it.
func seal(kind byte, frame []byte) []byte {
	frame[0] = kind
	binary.BigEndian.PutUint32(frame[1:], uint32(len(frame)-headerSize))
	return frame
}

// appendFields is Perl's pack '(N/a)*'.
func appendFields(dst []byte, fields ...string) []byte {
	for _, field := range fields {
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(field))), field...)
	}
	return dst
}

func parseFields(data []byte) ([]string, error) {
	var fields []string
	for len(data) > 0 {
		if len(data) < 4 || int(binary.BigEndian.Uint32(data)) > len(data)-4 {
			return nil, errGarbled
		}
		end := 4 + int(binary.BigEndian.Uint32(data))
		fields, data = append(fields, string(data[4:end])), data[end:]
	}
	return fields, nil
}
