"""Teaching labs, data generators and MATLAB-style functions. Neurons and classes count from 1."""
