"""SWC, the plain format of neuron tracings."""
