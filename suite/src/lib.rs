//! The tests of bootbench, their catalogue and the sampler that times them.
