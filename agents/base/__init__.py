"""The classes that agents inherit from, and the updates that several learners share."""
