//! Loads glTF, OBJ and PLY scenes, keeping their data faults.
