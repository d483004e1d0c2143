package graph

import "slices"

// MatMul multiplies the matrices in the last two axes of a and b. Earlier axes broadcast.
func MatMul(a, b *Node) *Node {
	require(a.Rank() >= 2 && b.Rank() >= 2 && a.Shape[a.Rank()-1] == b.Shape[b.Rank()-2],
		"cannot multiply matrices of shapes %v and %v", a.Shape, b.Shape)
	rows, depth, columns := a.Shape[a.Rank()-2], a.Shape[a.Rank()-1], b.Shape[b.Rank()-1]
	batch := Common(a.Shape[:a.Rank()-2], b.Shape[:b.Rank()-2])
	shape := slices.Concat(batch, Shape{rows, columns})
	if len(batch) > 0 && b.Shape[:b.Rank()-2].Size() == 1 {
		// One tall product is faster than many, and so is its weight gradient.
		return Reshape(MatMul(Reshape(a, batch.Size()*rows, depth), Reshape(b, depth, columns)), shape...)
	}
	return &Node{Op: OpMatMul, Inputs: []*Node{toRank(a, len(shape)), toRank(b, len(shape))}, Shape: shape}
}

// Window places a kernel on an image. Each pair is vertical, then horizontal.
type Window struct {
	Kernel, Stride, Dilation [2]int
	Before, After            [2]int // padding
}

// Taps is the number of positions in the kernel.
func (w Window) Taps() int { return w.Kernel[0] * w.Kernel[1] }

// output is the shape that sliding over images gives.
func (w Window) output(images Shape, channels int) Shape {
	require(len(images) == 4, "%v is not a batch of images", images)
	shape := images.With(3, channels)
	for axis := range 2 {
		require(min(w.Kernel[axis], w.Stride[axis], w.Dilation[axis]) > 0 && min(w.Before[axis], w.After[axis]) >= 0,
			"invalid window %+v", w)
		slack := images[1+axis] + w.Before[axis] + w.After[axis] - (w.Kernel[axis]-1)*w.Dilation[axis] - 1
		require(slack >= 0, "a %dx%d kernel does not fit on %dx%d pixels", w.Kernel[0], w.Kernel[1], images[1], images[2])
		shape[1+axis] = slack/w.Stride[axis] + 1
	}
	return shape
}

// convolved checks a convolution and returns the shape of its result.
func convolved(images, weight Shape, w Window) Shape {
	require(len(weight) == 4 && weight.Size() > 0 && [2]int(weight[2:]) == w.Kernel, "weights %v do not match a %v kernel", weight, w.Kernel)
	shape := w.output(images, weight[0])
	groups := images[3] / weight[1]
	require(groups > 0 && groups*weight[1] == images[3] && weight[0]%groups == 0,
		"weights %v do not suit %d input channels", weight, images[3])
	return shape
}

// Conv convolves images [batch, height, width, channels] with weights [filters,
// channels per group, height, width]. The number of groups follows from those.
func Conv(images, weight *Node, w Window) *Node {
	return &Node{Op: OpConv, Inputs: []*Node{images, weight}, Shape: convolved(images.Shape, weight.Shape, w), Window: w}
}

// ConvTranspose is the gradient of a [Conv] with respect to its images, which
// have the given shape. g is the gradient of its result.
func ConvTranspose(g, weight *Node, w Window, images Shape) *Node {
	require(convolved(images, weight.Shape, w).Equal(g.Shape), "convolving %v with %v does not give %v", images, weight.Shape, g.Shape)
	return &Node{Op: OpConvTranspose, Inputs: []*Node{g, weight}, Shape: images, Window: w}
}

// ConvWeightGradient is the gradient of a [Conv] with respect to its weights,
// which have the given shape. g is the gradient of its result.
func ConvWeightGradient(images, g *Node, w Window, weight Shape) *Node {
	require(convolved(images.Shape, weight, w).Equal(g.Shape), "convolving %v with %v does not give %v", images.Shape, weight, g.Shape)
	return &Node{Op: OpConvWeightGradient, Inputs: []*Node{images, g}, Shape: weight, Window: w}
}

// SumPool adds up each channel under the window.
func SumPool(images *Node, w Window) *Node {
	return Conv(images, Broadcast(Scalar(1), images.Shape[images.Shape.Axis(3)], 1, w.Kernel[0], w.Kernel[1]), w)
}

// MaxPool takes each channel's maximum under the window. Padding never wins.
func MaxPool(images *Node, w Window) *Node {
	return &Node{Op: OpMaxPool, Inputs: []*Node{images}, Shape: w.output(images.Shape, images.Shape[images.Shape.Axis(3)]), Window: w}
}

// MaxPoolGradient sends each element of g to the first pixel of images under
// its window that equals the same element of pooled.
func MaxPoolGradient(images, pooled, g *Node, w Window) *Node {
	return &Node{Op: OpMaxPoolGradient, Inputs: []*Node{images, pooled, g}, Shape: images.Shape, Window: w}
}
